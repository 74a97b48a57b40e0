# A lab's MLflow server on PostgreSQL, with proxied artifacts:
#   POSTGRES_PASSWORD=letters-and-digits docker compose -f deploy/compose.yaml up -d
# It has no log-in, so it is published on loopback. Reach it through an SSH tunnel, or put a proxy with
# authentication in front and add the proxy's name to MLFLOW_SERVER_ALLOWED_HOSTS.
services:
  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]
      interval: 5s
      retries: 20

  mlflow:
    build:
      dockerfile_inline: |
        FROM python:3.11-slim
        RUN pip install --no-cache-dir mlflow==3.19.0 psycopg2-binary
    restart: unless-stopped
    depends_on:
      database: {condition: service_healthy}
    command: mlflow server --host 0.0.0.0 --port 5000 --workers 4 --artifacts-destination /artifacts
    environment:
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://mlflow:${POSTGRES_PASSWORD}@database/mlflow
      MLFLOW_DISABLE_TELEMETRY: "true"
      MLFLOW_MODEL_CATALOG_URI: ""
      MLFLOW_SERVER_ALLOWED_HOSTS: localhost:5000,127.0.0.1:5000
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports:
      - 127.0.0.1:5000:5000
    volumes:
      - artifacts:/artifacts

volumes:
  database:
  artifacts:

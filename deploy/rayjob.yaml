# A sweep on KubeRay. It needs an image with recon-harness and ray[default] installed, and a ReadWriteMany
# claim named harness-shared that holds the sweep file, its inputs and the output folder.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: harness-sweep
spec:
  entrypoint: harness run /shared/sweep.yaml --out /shared/harness-out
  shutdownAfterJobFinishes: true
  backoffLimit: 2 # another try does only what is missing
  rayClusterSpec:
    rayVersion: 2.61.0 # the image's
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams:
        num-cpus: "0" # the head runs the driver, and no trials
      template:
        spec:
          containers:
            - name: head
              image: &image recon-harness:0.3.0
              env:
                - name: MLFLOW_TRACKING_URI
                  valueFrom:
                    secretKeyRef: {name: mlflow, key: uri}
              resources:
                limits: {cpu: "2", memory: 8Gi}
              volumeMounts: &mounts
                - {name: shared, mountPath: /shared}
          volumes: &volumes
            - name: shared
              persistentVolumeClaim: {claimName: harness-shared}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 1
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: *image
                resources:
                  limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "1"}
                volumeMounts: *mounts
            volumes: *volumes

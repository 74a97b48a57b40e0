description: Table 1 of the phase-retrieval paper at the paper's size, for GPUs; give it images= and train_images=
task: phase_retrieval
params:
  rounds: 200
  # As in the paper: width 64, one pair an image, the full initialisation and the plain loop.
  train: true
  relaxation: 1
  turn: false
  crops: 1
  train_m: 50
  train_n: 1000
  train_rounds: 200
  patch: 256
  width: 64
  epochs: 250
  lr: 1e-3
grid:
  alpha: [2, 3, 4]
  method: [hio, dnn1, dnn_hio, prdeep, dir]
seeds: 5
resources: {gpu: auto}
table:
  rows: [alpha, method]
  metrics: [psnr, psnr/natural, psnr/unnatural, ssim, time_per_image_s]
  published:
    source: Işıl, Oktem and Koç (2019), Table 1
    note: The published figures are for the 236 test images, and their SSIM seems to use another data range, so it is not comparable.
    rows:
      - {alpha: 2, method: hio, psnr: 18.97, psnr/natural: 18.92, psnr/unnatural: 20.78, ssim: 0.28, time_per_image_s: 55.40}
      - {alpha: 2, method: dnn1, psnr: 20.76, psnr/natural: 20.77, psnr/unnatural: 20.33, ssim: 0.33, time_per_image_s: 55.47}
      - {alpha: 2, method: dnn_hio, psnr: 21.63, psnr/natural: 21.60, psnr/unnatural: 22.75, ssim: 0.47, time_per_image_s: 59.07}
      - {alpha: 2, method: prdeep, psnr: 23.45, psnr/natural: 23.49, psnr/unnatural: 21.72, ssim: 0.51, time_per_image_s: 169.81}
      - {alpha: 2, method: dir, psnr: 23.61, psnr/natural: 23.60, psnr/unnatural: 24.02, ssim: 0.53, time_per_image_s: 59.14}
      - {alpha: 3, method: hio, psnr: 18.07, psnr/natural: 18.02, psnr/unnatural: 19.97, ssim: 0.21, time_per_image_s: 55.61}
      - {alpha: 3, method: dnn1, psnr: 19.69, psnr/natural: 19.68, psnr/unnatural: 20.06, ssim: 0.26, time_per_image_s: 55.69}
      - {alpha: 3, method: dnn_hio, psnr: 21.07, psnr/natural: 21.03, psnr/unnatural: 22.82, ssim: 0.41, time_per_image_s: 60.29}
      - {alpha: 3, method: prdeep, psnr: 22.06, psnr/natural: 22.09, psnr/unnatural: 20.91, ssim: 0.44, time_per_image_s: 171.02}
      - {alpha: 3, method: dir, psnr: 22.87, psnr/natural: 22.85, psnr/unnatural: 23.50, ssim: 0.47, time_per_image_s: 60.35}
      - {alpha: 4, method: hio, psnr: 17.34, psnr/natural: 17.30, psnr/unnatural: 18.72, ssim: 0.16, time_per_image_s: 55.78}
      - {alpha: 4, method: dnn1, psnr: 18.75, psnr/natural: 18.76, psnr/unnatural: 18.65, ssim: 0.21, time_per_image_s: 55.86}
      - {alpha: 4, method: dnn_hio, psnr: 20.08, psnr/natural: 20.03, psnr/unnatural: 22.22, ssim: 0.35, time_per_image_s: 60.99}
      - {alpha: 4, method: prdeep, psnr: 20.69, psnr/natural: 20.70, psnr/unnatural: 20.38, ssim: 0.37, time_per_image_s: 172.47}
      - {alpha: 4, method: dir, psnr: 21.80, psnr/natural: 21.77, psnr/unnatural: 22.79, ssim: 0.41, time_per_image_s: 61.05}

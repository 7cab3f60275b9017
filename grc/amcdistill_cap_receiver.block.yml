id: amcdistill_cap_receiver
label: AMC CAP Receiver
category: '[AMC Distill]'
flags: [python]

parameters:
- {id: training_mv, label: Trained at (mV), dtype: real, default: '900'}
- {id: distance_m, label: Distance (m), dtype: real, default: '1.2', hide: part}
- {id: attenuation_per_m, label: Attenuation (1/m), dtype: real, default: '0.15', hide: part}
- {id: scintillation, label: Scintillation Index, dtype: real, default: '0.002', hide: part}
- {id: noise_mv, label: Noise (mV), dtype: real, default: '7', hide: part}

inputs:
- {domain: stream, dtype: float}

outputs:
- {domain: stream, dtype: complex}

asserts:
- ${ 100 <= training_mv <= 1200 }
- ${ 0 <= distance_m <= 100 }
- ${ 0 <= attenuation_per_m <= 10 }
- ${ 0 <= scintillation <= 1 }
- ${ 0 <= noise_mv <= 1000 }

templates:
  imports: |-
    from gr_amcdistill import blocks as amc_blocks
    amc_blocks.end_plainly_on_error()
  make: |-
    amc_blocks.cap_receiver(
        training_mv=${training_mv},
        distance_m=${distance_m},
        attenuation_per_m=${attenuation_per_m},
        scintillation=${scintillation},
        noise_mv=${noise_mv})

documentation: |-
  The receiver of the simulated underwater light link: an LMS-Volterra equaliser, the CAP matched filters, and an LMS symbol equaliser.

  Input:
    The output of AMC Underwater Channel.

  Output:
    One symbol for every 4 samples, for AMC ONNX Classifier with the model uvlc. Their size follows the drive. Tags stay on their symbols.

  Parameters:
    Trained at (mV): both equalisers learn from known symbols at this drive before the flowgraph starts, and are then frozen.
    The rest describe the water that they learn through. Give them the channel's values.

file_format: 1

id: amcdistill_underwater_channel
label: AMC Underwater Channel
category: '[AMC Distill]'
flags: [python]

parameters:
- {id: voltage_mv, label: Drive (mV), dtype: raw, default: '800'}
- {id: frames_per_voltage, label: Frames per Voltage, dtype: int, default: '64', hide: part}
- {id: distance_m, label: Distance (m), dtype: real, default: '1.2', hide: part}
- {id: attenuation_per_m, label: Attenuation (1/m), dtype: real, default: '0.15', hide: part}
- {id: scintillation, label: Scintillation Index, dtype: real, default: '0.002', hide: part}
- {id: noise_mv, label: Noise (mV), dtype: real, default: '7', hide: part}
- {id: frame_length, label: Symbols per Frame, dtype: int, default: '128', hide: part}
- {id: seed, label: Seed, dtype: int, default: '0'}

inputs:
- {domain: stream, dtype: float}

outputs:
- {domain: stream, dtype: float}

asserts:
- ${ not isinstance(voltage_mv, (int, float)) or 100 <= voltage_mv <= 1200 }
- ${ frames_per_voltage >= 1 }
- ${ 0 <= distance_m <= 100 }
- ${ 0 <= attenuation_per_m <= 10 }
- ${ 0 <= scintillation <= 1 }
- ${ 0 <= noise_mv <= 1000 }
- ${ frame_length >= 16 }
- ${ seed >= 0 }

templates:
  imports: |-
    from gr_amcdistill import blocks as amc_blocks
    amc_blocks.end_plainly_on_error()
  make: |-
    amc_blocks.underwater_channel(
        voltage_mv=${voltage_mv},
        frames_per_voltage=${frames_per_voltage},
        distance_m=${distance_m},
        attenuation_per_m=${attenuation_per_m},
        scintillation=${scintillation},
        noise_mv=${noise_mv},
        frame_length=${frame_length},
        seed=${seed})
  callbacks:
  - set_voltage_mv(${voltage_mv})
  - set_distance_m(${distance_m})
  - set_attenuation_per_m(${attenuation_per_m})
  - set_scintillation(${scintillation})
  - set_noise_mv(${noise_mv})

documentation: |-
  Simulates an LED, a tank of water and a photodiode.

  Input:
    The waveform of AMC CAP Modulator.

  Output:
    The photodiode's signal, with a voltage_mv tag wherever the drive changes.

  Parameters:
    Drive (mV): 100 to 1200, peak to peak. Noise rules at the low end. At the high end the LED saturates and loses bandwidth. A list is stepped through, with Frames per Voltage at each.
    Distance and Attenuation: the light falls as exp(-distance x attenuation).
    Scintillation Index: the strength of turbulence, which draws a log-normal gain for each frame.
    Noise (mV): the receiver's, as the drive that would give as much through no water.

  A change takes effect from the next frame.

file_format: 1

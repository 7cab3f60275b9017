id: amcdistill_channel
label: AMC Channel
category: '[AMC Distill]'
flags: [python]

parameters:
- {id: snr_db, label: SNR (dB), dtype: raw, default: '10'}
- {id: fading, label: Fading, dtype: raw, default: "'none'"}
- {id: new_fade_each_frame, label: New Fade Each Frame, dtype: bool, default: 'False', hide: part}
- {id: carrier_offset_hz, label: Carrier Offset (Hz), dtype: raw, default: '0'}
- {id: clock_offset_ppm, label: Clock Offset (ppm), dtype: raw, default: '0', hide: part}
- {id: phase, label: Phase (rad), dtype: raw, default: '0', hide: part}
- {id: gain_db, label: Gain (dB), dtype: raw, default: '0', hide: part}
- {id: input_power, label: Input Power, dtype: real, default: '1', hide: part}
- {id: frame_length, label: Frame Length, dtype: int, default: '1024', hide: part}
- {id: sample_rate, label: Sample Rate, dtype: real, default: samp_rate, hide: part}
- {id: seed, label: Seed, dtype: int, default: '0'}

inputs:
- {domain: stream, dtype: complex}

outputs:
- {label: out, domain: stream, dtype: complex}
- {label: twin, domain: stream, dtype: complex, optional: true}

asserts:
- ${ input_power > 0 }
- ${ frame_length >= 16 }
- ${ sample_rate > 0 }
- ${ seed >= 0 }

templates:
  imports: |-
    import gr_amcdistill as amc
    from gr_amcdistill import blocks as amc_blocks
    amc_blocks.end_plainly_on_error()
  make: |-
    amc_blocks.channel(
        snr_db=${snr_db},
        fading=${fading},
        new_fade_each_frame=${new_fade_each_frame},
        carrier_offset_hz=${carrier_offset_hz},
        clock_offset_ppm=${clock_offset_ppm},
        phase=${phase},
        gain_db=${gain_db},
        input_power=${input_power},
        frame_length=${frame_length},
        sample_rate=${sample_rate},
        seed=${seed})
  callbacks:
  - set_snr_db(${snr_db})
  - set_fading(${fading})
  - set_carrier_offset_hz(${carrier_offset_hz})
  - set_clock_offset_ppm(${clock_offset_ppm})
  - set_phase(${phase})
  - set_gain_db(${gain_db})
  - set_sample_rate(${sample_rate})

documentation: |-
  Applies clock offset, multipath, carrier offset, phase, gain and Gaussian noise.

  Input:
    Complex samples of the stated power.

  Outputs:
    out: the impaired samples, with each frame's parameters in tags.
    twin: the same without fading, and with the very same noise. The labeller needs it if the channel fades.

  Parameters:
    SNR, Carrier Offset, Clock Offset, Phase, Gain: a number is fixed. A list, such as range(-6, 20, 2), or amc.Uniform(low, high) is drawn from for each frame. SNR is per sample, and gain scales signal and noise alike.
    Fading: 'none', 'rician', 'rayleigh', amc.Multipath(delays, gains_db, k_factor, doppler_hz), or a list to draw from.
    New Fade Each Frame: otherwise one fade runs on through the frames.
    Input Power: what the SNR is measured against.
    Seed: the same seed gives the same noise.

  A change while running applies from the next frame that it makes. Buffers hold 131,072 samples, so it shows later behind a slow throttle.

file_format: 1

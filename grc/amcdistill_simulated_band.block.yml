id: amcdistill_simulated_band
label: AMC Simulated Band
category: '[AMC Distill]'
flags: [python]

parameters:
- {id: seed, label: Seed, dtype: int, default: '0'}

outputs:
- {domain: stream, dtype: complex}

asserts:
- ${ seed >= 0 }

templates:
  imports: |-
    from gr_amcdistill import blocks as amc_blocks
    amc_blocks.end_plainly_on_error()
  make: amc_blocks.simulated_band(seed=${seed})

documentation: |-
  Plays a crowded band round and round, in place of a radio. Put a throttle after it.

  Output:
    Complex samples: steady FM, QPSK, 16QAM and OFDM; bursts of OOK, GFSK, CHIRP and 32APSK; noise and a DC spike.

  Parameters:
    Seed: picks the data, and each signal's pulse, index or programme.

file_format: 1

id: amcdistill_cap_modulator
label: AMC CAP Modulator
category: '[AMC Distill]'
flags: [python]

parameters: []

inputs:
- {domain: stream, dtype: complex}

outputs:
- {domain: stream, dtype: float}

templates:
  imports: |-
    from gr_amcdistill import blocks as amc_blocks
    amc_blocks.end_plainly_on_error()
  make: amc_blocks.cap_modulator()

documentation: |-
  Carrierless amplitude and phase modulation: the start of the simulated underwater light link.

  Input:
    Symbols of unit power, such as those of AMC Transmitter at 1 sample per symbol.

  Output:
    A real waveform of the same power, at 4 samples a symbol. Tags stay on their symbols.

file_format: 1

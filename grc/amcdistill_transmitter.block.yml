id: amcdistill_transmitter
label: AMC Transmitter
category: '[AMC Distill]'
flags: [python]

parameters:
- {id: modulations, label: Modulations, dtype: string, default: QPSK}
- id: schedule
  label: Schedule
  dtype: enum
  options: [random, cycle]
  option_labels: [Random, Cycle]
  hide: part
- {id: frames_per_modulation, label: Frames per Modulation, dtype: int, default: '1', hide: part}
- {id: samples_per_symbol, label: Samples per Symbol, dtype: raw, default: '8'}
- {id: rolloff, label: Roll-off, dtype: raw, default: '0.35'}
- {id: frame_length, label: Frame Length, dtype: int, default: '1024', hide: part}
- {id: sample_rate, label: Sample Rate, dtype: real, default: samp_rate, hide: part}
- id: audio
  label: Analogue Audio
  dtype: enum
  options: [mixed, speech, music]
  option_labels: [Speech and music, Speech, Music]
  hide: part
- {id: seed, label: Seed, dtype: int, default: '0'}

outputs:
- {domain: stream, dtype: complex}

asserts:
- ${ frames_per_modulation >= 1 }
- ${ not isinstance(samples_per_symbol, (int, float)) or 1 <= samples_per_symbol <= 4096 }
- ${ not isinstance(rolloff, (int, float)) or 0 <= rolloff <= 1 }
- ${ frame_length >= 16 }
- ${ sample_rate >= 8000 }
- ${ seed >= 0 }

templates:
  imports: |-
    from gr_amcdistill import blocks as amc_blocks
    amc_blocks.end_plainly_on_error()
  make: |-
    amc_blocks.transmitter(
        modulations=${modulations},
        schedule="${schedule}",
        frames_per_modulation=${frames_per_modulation},
        samples_per_symbol=${samples_per_symbol},
        rolloff=${rolloff},
        frame_length=${frame_length},
        sample_rate=${sample_rate},
        audio="${audio}",
        seed=${seed})
  callbacks:
  - set_modulations(${modulations})
  - set_frames_per_modulation(${frames_per_modulation})
  - set_samples_per_symbol(${samples_per_symbol})
  - set_rolloff(${rolloff})
  - set_sample_rate(${sample_rate})

documentation: |-
  Makes one modulation, or several on a schedule, at unit power.

  Output:
    Complex samples. Each frame starts with a modulation tag. The tags samples_per_symbol, rolloff and symbol_offset come when they change.

  Parameters:
    Modulations: names with commas between them, such as BPSK, 16QAM, FM. The sets are paper (its 20 classes), paper-psk and cikd.
    Schedule: the order in which they take turns. Random keeps the classes balanced.
    Frames per Modulation: how long each turn lasts.
    Samples per Symbol: need not be whole. Exactly 1 gives bare symbols. A list, such as [2, 4, 8], is drawn from at each turn.
    Roll-off: of the root-raised-cosine pulse, or a list to draw from.
    Frame Length: in samples. The channel and the labeller need the same.
    Sample Rate: sets the pitch of the analogue classes, and nothing else.
    Seed: the same seed gives the same samples.

  A change while running applies from the next frame that it makes. Buffers hold 131,072 samples, so it shows later behind a slow throttle.

file_format: 1

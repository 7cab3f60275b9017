id: amcdistill_waterfall
label: AMC Waterfall
category: '[AMC Distill]'
flags: [python, need_qt_gui]

parameters:
- {id: sample_rate, label: Sample Rate, dtype: real, default: samp_rate}
- {id: frequency, label: Frequency, dtype: raw, default: None}
- {id: seconds, label: Seconds Shown, dtype: real, default: '4'}
- {id: gui_hint, label: GUI Hint, dtype: gui_hint, hide: part}

inputs:
- {domain: stream, dtype: complex}
- {id: results, domain: message}

asserts:
- ${ sample_rate > 0 }
- ${ seconds > 0 }

templates:
  imports: |-
    from gr_amcdistill import blocks as amc_blocks
    amc_blocks.end_plainly_on_error()
  make: |-
    amc_blocks.waterfall(${sample_rate}, frequency=${frequency}, seconds=${seconds})
    ${gui_hint() % ('self.%s.widget' % id)}
  callbacks:
  - set_sample_rate(${sample_rate})
  - set_frequency(${frequency})

documentation: |-
  Shows a waterfall, newest at the top, with a labelled box on each signal.

  Inputs:
    The same complex samples that AMC Signal Classifier gets.
    results: that block's messages.

  Parameters:
    Sample Rate, Frequency: in Hz. Tags rx_rate and rx_freq replace them. With None the axis shows offsets.
    Seconds Shown: the waterfall's height.

file_format: 1

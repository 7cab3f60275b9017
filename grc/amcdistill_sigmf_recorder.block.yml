id: amcdistill_sigmf_recorder
label: AMC SigMF Recorder
category: '[AMC Distill]'
flags: [python]

parameters:
- {id: path, label: Name, dtype: file_save, default: recording}
- {id: sample_rate, label: Sample Rate, dtype: real, default: samp_rate}
- {id: frequency, label: Frequency, dtype: raw, default: None}

inputs:
- {domain: stream, dtype: complex}
- {id: results, domain: message, optional: true}

asserts:
- ${ sample_rate > 0 }

templates:
  imports: |-
    from gr_amcdistill import blocks as amc_blocks
    amc_blocks.end_plainly_on_error()
  make: amc_blocks.sigmf_recorder(${path}, ${sample_rate}, frequency=${frequency})
  callbacks:
  - set_sample_rate(${sample_rate})
  - set_frequency(${frequency})

documentation: |-
  Saves a stream as SigMF (cf32_le, 8 bytes a sample), with an annotation for each signal. It never overwrites a recording.

  Inputs:
    The same complex samples that AMC Signal Classifier gets. A retune starts a new capture; a new rate ends the recording with an error.
    results: that block's messages. Those of the stream's last tenth of a second or so come too late to be saved.

  Parameters:
    Name: of the pair NAME.sigmf-data and NAME.sigmf-meta.
    Sample Rate, Frequency: in Hz. Tags rx_rate and rx_freq replace them.

file_format: 1

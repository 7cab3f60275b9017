id: amcdistill_signal_classifier
label: AMC Signal Classifier
category: '[AMC Distill]'
flags: [python]

parameters:
- {id: sample_rate, label: Sample Rate, dtype: real, default: samp_rate}
- {id: frequency, label: Frequency, dtype: raw, default: None}
- {id: realtime, label: Real Time, dtype: bool, default: 'False'}
- {id: model, label: Model, dtype: file_open, default: live, hide: part}
- {id: classes, label: Classes, dtype: string, default: '', hide: "${ 'none' if classes else 'part' }"}

inputs:
- {domain: stream, dtype: complex}

outputs:
- {id: results, domain: message, optional: true}

asserts:
- ${ sample_rate > 0 }

templates:
  imports: |-
    from gr_amcdistill import blocks as amc_blocks
    amc_blocks.end_plainly_on_error()
  make: amc_blocks.signal_classifier(${sample_rate}, realtime=${realtime}, frequency=${frequency}, model=${model}, classes=${classes})
  callbacks:
  - set_sample_rate(${sample_rate})
  - set_frequency(${frequency})
  - set_classes(${classes})

documentation: |-
  Finds every signal in the band, steady or in bursts, and names it or calls it UNKNOWN. It goes straight after a radio, and needs only the sample rate.

  Input:
    Complex samples from a radio or a recording. A tag rx_freq, rx_rate or rx_time starts afresh, and the first two set the frequency and the rate. Samples whose Q is all zero count as real-valued.

  Output:
    results: a dictionary with the keys of amcdistill classify --json, the signal's id, and final. A signal that lasts is reported again after each window (0.11 s at 2.4 MS/s), and with final true once it or the stream ends. Noise gives no message.

  Parameters:
    Sample Rate: in Hz. A tag rx_rate replaces it.
    Frequency: what the radio is tuned to, in Hz, or None. A tag rx_freq replaces it. A change starts afresh.
    Real Time: skips samples when it falls behind, so that a radio never stalls. Off, it skips nothing.
    Model: an ONNX file trained on scenario live or symbols, in place of the shipped one of that kind.
    Classes: the only candidates, with commas between them. Empty allows all.

file_format: 1

id: amcdistill_recording_source
label: AMC Recording Source
category: '[AMC Distill]'
flags: [python]

parameters:
- {id: path, label: File, dtype: file_open}
- {id: datatype, label: Datatype, dtype: string, default: '', hide: "${ 'none' if datatype else 'part' }"}
- {id: sample_rate, label: Sample Rate, dtype: real, default: '0', hide: "${ 'none' if sample_rate else 'part' }"}
- {id: channel, label: Channel, dtype: raw, default: None, hide: part}
- {id: variable, label: MATLAB Variable, dtype: string, default: '', hide: part}

outputs:
- {domain: stream, dtype: complex}

asserts:
- ${ sample_rate >= 0 }

templates:
  imports: |-
    from gr_amcdistill import blocks as amc_blocks
    amc_blocks.end_plainly_on_error()
  make: amc_blocks.recording_source(${path}, datatype=${datatype} or None, sample_rate=${sample_rate} or None, channel=${channel}, variable=${variable})

documentation: |-
  Plays a recording once, as fast as the flowgraph takes it.

  Output:
    Complex samples, with the tag rx_rate, and rx_freq if the file gives a frequency. A real-valued file, such as mono audio, has Q all zero.

  Parameters:
    File: SigMF (a pair or an archive), WAV, raw samples, a File Meta Sink's, NumPy, MATLAB or CSV.
    Datatype: for a raw file whose extension does not say (rtl_sdr: cu8, HackRF: ci8, GNU Radio: cf32_le).
    Sample Rate: in Hz, for a file that does not say. 0 takes it from the file.
    Channel: from 0, for a file that has several.
    MATLAB Variable: for a file with several arrays; I,Q names two.

file_format: 1

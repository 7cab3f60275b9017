id: amcdistill_labeller_sink
label: AMC ML Labeller Sink
category: '[AMC Distill]'
flags: [python]

parameters:
- {id: folder, label: Folder, dtype: string, default: dataset}
- {id: label, label: Typed Label, dtype: string, default: '', hide: "${ 'none' if label else 'part' }"}
- {id: classes, label: Classes, dtype: string, default: paper, hide: "${ 'all' if label else 'none' }"}
- {id: frames, label: Frames, dtype: int, default: '120000'}
- id: if_exists
  label: If It Exists
  dtype: enum
  options: [refuse, resume, overwrite]
  option_labels: [Refuse, Resume, Overwrite]
  hide: ${ 'all' if label else 'none' }
- {id: frame_length, label: Frame Length, dtype: int, default: '1024', hide: part}
- {id: sample_rate, label: Sample Rate, dtype: real, default: samp_rate, hide: part}
- id: input_kind
  label: Input
  dtype: enum
  options: [samples, symbols]
  option_labels: [Samples, Symbols]
  hide: part

inputs:
- {label: in, domain: stream, dtype: complex}
- {label: twin, domain: stream, dtype: complex, optional: true}

asserts:
- ${ len(folder) > 0 }
- ${ frames >= 1 }
- ${ frame_length >= 16 }
- ${ sample_rate > 0 }

templates:
  imports: |-
    from gr_amcdistill import blocks as amc_blocks
    amc_blocks.end_plainly_on_error()
  make: |-
    amc_blocks.labeller_sink(
        folder=${folder},
        classes=${classes},
        frames=${frames},
        label=${label},
        if_exists="${if_exists}",
        frame_length=${frame_length},
        sample_rate=${sample_rate},
        input_kind="${input_kind}")

documentation: |-
  Labels frames with the likelihood's posterior, and stores them as a dataset for training.

  Inputs:
    in: the output of AMC Channel, after AMC Transmitter. Their tags give the truth.
    twin: the channel's twin output. Needed only if the channel fades.

  Parameters:
    Folder: gets SigMF shards, with arrays of labels beside them. A frame of 1,024 samples takes 8 kB.
    Typed Label: for a radio in place of our channel. Each run then adds a SigMF recording of that class, Frames x Frame Length samples long, for amcdistill train --recordings.
    Classes: the dataset's classes, usually the transmitter's Modulations.
    Frames: the flowgraph ends once the folder holds this many.
    If It Exists: Resume keeps the stored frames, checks that the stream repeats them, and goes on from there.
    Frame Length: the same as the transmitter's and the channel's.
    Input: Symbols is for the output of AMC CAP Receiver. It stores each frame's true class and drive voltage.

  A kill or a full disk leaves every finished shard readable.

file_format: 1

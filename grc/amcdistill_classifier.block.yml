id: amcdistill_classifier
label: AMC ONNX Classifier
category: '[AMC Distill]'
flags: [python]

parameters:
- {id: model, label: Model, dtype: file_open, default: paper-awgn}
- {id: classes, label: Classes, dtype: string, default: '', hide: "${ 'none' if classes else 'part' }"}
- {id: pool, label: Frames per Result, dtype: int, default: '1'}
- {id: probability_stream, label: Probability Stream, dtype: bool, default: 'False', hide: part}
- {id: class_count, label: Model's Class Count, dtype: int, default: '20', hide: "${ 'part' if probability_stream else 'all' }"}
- {id: synchronised, label: Stream Is Synchronised, dtype: bool, default: 'False', hide: part}
- {id: threads, label: Threads, dtype: int, default: '1', hide: part}
- {id: provider, label: Execution Provider, dtype: string, default: CPU, hide: part}
- {id: labels, label: Its Labels, category: A Model from Elsewhere, dtype: string, default: '', hide: part}
- id: normalisation
  label: Its Normalisation
  category: A Model from Elsewhere
  dtype: string
  default: ''
  options: ['', none, unit_power, unit_energy, peak, standard]
  hide: part
- {id: frame_length, label: Its Frame Length, category: A Model from Elsewhere, dtype: int, default: '0', hide: part}

inputs:
- {domain: stream, dtype: complex}

outputs:
- {label: probabilities, domain: stream, dtype: float, vlen: "${ class_count }", hide: "${ not probability_stream }"}
- {id: results, domain: message, optional: true}

asserts:
- ${ len(model) > 0 }
- ${ pool >= 1 }
- ${ threads >= 1 }

templates:
  imports: |-
    from gr_amcdistill import blocks as amc_blocks
    amc_blocks.end_plainly_on_error()
  make: |-
    amc_blocks.classifier(
        model=${model},
        classes=${classes},
        pool=${pool},
        probability_stream=${probability_stream},
        synchronised=${synchronised},
        threads=${threads},
        provider=${provider},
        labels=${labels},
        normalisation=${normalisation},
        frame_length=${frame_length})
  callbacks:
  - set_classes(${classes})
  - set_pool(${pool})

documentation: |-
  Runs an ONNX model on each frame of a stream that is already in the model's form. For a radio or a recording, use AMC Signal Classifier.

  Input:
    Complex samples. A tag rx_freq, rx_rate or rx_time starts a new frame.

  Outputs:
    results: a dictionary for each result, with start_sample, label, confidence and probabilities, and rx_freq and rx_time if the stream has them. Frames of zeros, NaN or infinity give none.
    probabilities: a vector for each result, in the model's order. It is all zeros where there is no label.

  Parameters:
    Model: paper-awgn, or an ONNX file from amcdistill train. The labels, frame length and preprocessing come from it.
    Classes: the only candidates, with commas between them. Empty allows all.
    Frames per Result: pools the evidence of this many frames.
    Model's Class Count: tells GRC the size of the stream's vectors; paper-awgn has 20. A wrong count shows as an itemsize mismatch.
    Stream Is Synchronised: a model such as paper-awgn knows only frames of known timing, phase and gain, so it refuses a stream with a radio's tags unless you state this.
    Threads, Execution Provider: ONNX Runtime's, such as CUDA. One that is not available is an error. Our own models are fastest on one thread.
    Its Labels, Normalisation and Frame Length: only for an ONNX classifier that we did not export. The labels are in its order, with commas between them. A length of 0 takes it from the model.

file_format: 1

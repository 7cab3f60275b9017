id: amcdistill_label_display
label: AMC Label Display
category: '[AMC Distill]'
flags: [python, need_qt_gui]

parameters:
- {id: title, label: Title, dtype: string, default: ''}
- {id: history, label: Results Counted, dtype: int, default: '200'}
- {id: gui_hint, label: GUI Hint, dtype: gui_hint, hide: part}

inputs:
- {id: results, domain: message}

asserts:
- ${ history >= 1 }

templates:
  imports: |-
    from gr_amcdistill import blocks as amc_blocks
    amc_blocks.end_plainly_on_error()
  make: |-
    amc_blocks.label_display(title=${title}, history=${history})
    ${gui_hint() % ('self.%s.widget' % id)}

documentation: |-
  Shows the commonest labels among a classifier's latest results, as bars.

  Input:
    results: the messages of AMC ONNX Classifier or AMC Signal Classifier.

  Parameters:
    Results Counted: how many of the latest results the bars share.

file_format: 1

id: amcdistill_perturbation_injector
label: AMC Perturbation Injector
category: '[AMC Distill]'
flags: [python]

parameters:
- {id: model, label: Model, dtype: file_open, default: paper-awgn}
- id: attack
  label: Attack
  dtype: string
  default: universal
  options: [universal, noise, fgsm, pgd, pgd-40, margin, pgd-l2, transfer]
- {id: spr_db, label: Ratio (dB), dtype: real, default: '20'}
- {id: enabled, label: Enabled, dtype: bool, default: 'True'}
- {id: seed, label: Seed, dtype: int, default: '0', hide: part}

inputs:
- {domain: stream, dtype: complex}

outputs:
- {domain: stream, dtype: complex}
- {id: ratio, domain: message, optional: true}

asserts:
- ${ len(model) > 0 }
- ${ -20 <= spr_db <= 100 }
- ${ seed >= 0 }

templates:
  imports: |-
    from gr_amcdistill import blocks as amc_blocks
    amc_blocks.end_plainly_on_error()
  make: |-
    amc_blocks.perturbation_injector(
        model=${model},
        attack=${attack},
        spr_db=${spr_db},
        enabled=${enabled},
        seed=${seed})
  callbacks:
  - set_attack(${attack})
  - set_spr_db(${spr_db})
  - set_enabled(${enabled})

documentation: |-
  Adds an adversarial perturbation to a received stream, to test the classifier after it. It is not for transmitting.

  Input:
    Complex samples. The tags modulation and signal_power give the truth. Without them it uses the model's own label and the measured power, noise included.

  Outputs:
    The same samples and tags, perturbed on the frames that AMC ONNX Classifier cuts.
    ratio: a dictionary of start_sample, sample_count, and the spr_db that it really produced there.

  Parameters:
    Model: the one to attack.
    Attack: universal and noise need no PyTorch, and are the ones to use before AMC Signal Classifier. Your own model needs amcdistill universal first. The rest follow the model's gradient on each frame.
    Ratio (dB): of the signal's power to the perturbation's.
    Enabled: off, every sample passes unchanged.

file_format: 1

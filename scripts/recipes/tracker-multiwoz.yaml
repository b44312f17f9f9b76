# The base tracker, tuned on MultiWOZ.
family: tracker
init_from: tracker-base
config: "2.1"
eval_splits: [validation, test]
passes: 2.5
value_swaps: 0.15
bare_answers: 0.05
changes_of_mind: 0.05
word_scrambles: 0
muon: true
eight_bits: true
learning_rate: 0.0007
weight_decay: 0.05
warmup_steps: 0.02
per_device_train_batch_size: 12
save_steps: 0.05
bf16: auto

# An assistant from a schema and its tables: schema=FILE. Add your own dialogues with train_file=FILE.
family: assistant
init_from: tracker-base
muon: true
learning_rate: 0.0007
base_share: 0.4
warmup_steps: 0.1
per_device_train_batch_size: 8
# The simulator varies its own wording.
value_swaps: 0
bare_answers: 0
changes_of_mind: 0
word_scrambles: 0
state_mistakes: 0.02
save_steps: 0.5
bf16: auto

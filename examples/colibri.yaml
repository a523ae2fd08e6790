# Scores multiple-choice questions on colibri:  gainsay eval examples/colibri.yaml
server:
  engine: colibri
  command: ./colibri 64 # cached experts for each layer
  env:
    SNAP: /models/glm-5.2-int4 # the weights, config.json and tokenizer.json
accuracy:
  task: choice
  data: choices.jsonl # or a file of ARC
  metric: acc_norm
  request_timeout: 30m # for one choice; experts stream from disk

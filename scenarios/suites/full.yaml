description: Every condition at every severity, on enough episodes to tell networks apart
scenarios: [approach, lap, intersection, parking, crossing, following, crowd, zone, oncoming, distractors]
networks: ["builtin:signs-*", "builtin:eyebots-*"]
seed: 2
episodes: 8
frames: 10
conditions: all:1..5

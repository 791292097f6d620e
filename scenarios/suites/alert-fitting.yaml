description: Episodes for fitting alerts, shared with no benchmark
scenarios: [approach, lap, intersection, parking, crossing, following, crowd, zone, oncoming, distractors]
seed: 1000
episodes: 180
frames: 8
conditions: all:1..5

description: Following a robot past the zebra crossing and its signs
episodes: 4
conditions: all
objects:
  - {kind: any_eyebot, at: [2450..2600, 3030..3070, 180], speed: 250..280, drive: [straight: 1500]}
  - {kind: [zone_30, zone_30_end], at: [2250..2400, 3180..3210, -15..5]}
  - {kind: pedestrian, at: [1620..1680, 3180..3210, -15..5]}
camera:
  start: [3100..3200, 3030..3070, 180]
  drive:
    - straight: 1200

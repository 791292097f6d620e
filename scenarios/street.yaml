description: People, cars and a stop sign outdoors, for a detector trained on COCO
world: outdoor
episodes: 8
frames: 10
conditions: [clean, fog, rain, low_light, motion_blur]
assets:
  person: {drawn: person, height: 1550..1900}
  car: {drawn: car, height: 1400..1600}
  stop sign: {drawn: stop_sign, height: 2600}
objects:
  - {kind: person, at: [16000..24000, -5500..-4000]}
  - {kind: person, at: [15000..19000, 5000, 270], speed: 1300, drive: [straight: 6000]}
  - {kind: car, at: [20000..36000, -2000..4000], count: 2}
  - {kind: stop sign, at: [20000..26000, -6500, 180]}
camera:
  model: pi-v2
  height: 1000
  start: [0, -500..500, -2..2]
  speed: 2000
  drive: [straight: 10000]

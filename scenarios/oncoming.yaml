description: An open road with no sign, and a robot coming the other way
episodes: 4
conditions: all
objects:
  - {kind: any_eyebot, at: [3200..3300, 830..870, 180], speed: 150..220, drive: [straight: 1500]}
  - {kind: [any_eyebot, ball, can], at: [2550..3250, 220..300, 0..360]}
camera:
  start: [1300..1500, 530..570, -2..2]
  drive:
    - straight: 900

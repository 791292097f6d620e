description: A crowd of robots milling about the crossroads, with a ball and a can
episodes: 4
conditions: all
objects:
  - {kind: any_sign, at: [2150..2350, 1450..1520, 160..185]}
  - {kind: [any_sign, lookalike], at: [2300..2500, 1950..2100, 180..210]}
  - kind: any_eyebot
    count: 5
    at: [2100..2900, 1350..2150, 0..360]
    speed: 40..80
    drive: [curve: {distance: 100..200, angle: -90..90}]
  - {kind: ball, at: [2200..2800, 1300..2200]}
  - {kind: can, at: [2000..2500, 1400..2100]}
camera:
  start: [1150..1300, 1650..1750, -8..8]
  speed: 150
  drive:
    - straight: 450
    - turn: -15..15

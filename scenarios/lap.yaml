description: A whole lap, past signs on every straight and bend
episodes: 2
conditions: all
objects:
  - {kind: any_sign, at: [1750..1950, 380..410, 165..185]}
  - {kind: any_sign, at: [2650..2850, 380..410, 165..185]}
  - {kind: any_sign, at: [3600..3700, 440..480, 175..200]}
  - {kind: any_sign, at: [4190..4220, 1250..1400, 240..270]}
  - {kind: any_sign, at: [4190..4220, 2100..2300, 255..275]}
  - {kind: any_sign, at: [3600..3750, 3100..3150, 305..335]}
  - {kind: any_sign, at: [2550..2700, 3190..3220, -15..5]}
  - {kind: any_sign, at: [1650..1750, 3190..3220, -15..5]}
  - {kind: any_sign, at: [700..800, 3120..3160, -5..20]}
  - {kind: any_sign, at: [180..210, 2200..2350, 60..90]}
  - {kind: any_sign, at: [180..210, 1300..1500, 75..95]}
  - {kind: any_sign, at: [650..800, 450..500, 125..155]}
  - {kind: [ball, can, lookalike], count: 3, at: [1000..3400, 1100..1400, 0..360]}
camera:
  start: [1100, 540..560, 0]
  speed: 350..400
  drive:
    - straight: 2200
    - curve: {distance: 1178, angle: 90}
    - straight: 1000
    - curve: {distance: 1178, angle: 90}
    - straight: 2200
    - curve: {distance: 1178, angle: 90}
    - straight: 1000
    - curve: {distance: 1178, angle: 90}

description: A robot crosses in front of a low sign while the camera creeps forward
episodes: 4
conditions: all
objects:
  - {kind: any_sign, at: [2550..2650, 1560..1640, 170..190], pole_height: 25..50}
  - {kind: any_eyebot, at: [2200..2300, 1950..2000, 270], speed: 150..170, drive: [straight: 900]}
camera:
  start: [1650..1750, 1630..1670, -4..4]
  speed: 60
  drive:
    - straight: 270

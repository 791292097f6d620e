description: Up to the crossroads, a halt at the line, then a left turn past other roads' signs
episodes: 4
conditions: all
objects:
  - {kind: [stop, give_way], at: [1850..1890, 1490..1520, 165..185]}
  - {kind: [stop, give_way], at: [2510..2540, 2080..2110, -10..10]}
  - {kind: any_sign, at: [2650..2800, 1480..1520, 165..190]}
  - {kind: any_sign, at: [2490..2520, 2450..2580, 245..270]}
  - {kind: any_eyebot, at: [2050, 2500..2700, 270], speed: 150..250, drive: [straight: 1700]}
camera:
  start: [900..1000, 1630..1670, 0]
  drive:
    - straight: 850
    - wait: 0.5
    - curve: {distance: 800, angle: 90}

description: Driving up to a sign from far off, with another beyond it
episodes: 4
conditions: all
objects:
  - {kind: any_sign, at: [2300..2400, 390..430, 165..185]}
  - {kind: [any_sign, lookalike], at: [2750..3000, 700..800, 175..200]}
camera:
  start: [750..950, 520..570, -2..2]
  drive:
    - straight: 1150..1200

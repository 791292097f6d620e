description: No sign and no robot, only things that look like them
episodes: 4
conditions: all
objects:
  - {kind: lookalike, count: 3, at: [1700..3200, 330..400, 160..190]}
  - {kind: lookalike, count: 2, at: [1900..3200, 720..950, 175..210]}
  - {kind: [can, ball, crate], count: 3, at: [1900..3400, 760..1100, 0..360]}
camera:
  start: [1000..1200, 530..570, -1..1]
  drive:
    - straight: 1400

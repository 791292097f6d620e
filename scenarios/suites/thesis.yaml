description: The thesis's validation design, half familiar views and half hard ones
scenarios: [familiar, unfamiliar]
networks: ["builtin:signs-*", "builtin:eyebots-*"]
seed: 3
episodes: 500

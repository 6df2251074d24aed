kind: "unlanded"
text: "cast a fireball at the goblin"

kind: "unlanded"
text: "Zebras graze, says [email]"

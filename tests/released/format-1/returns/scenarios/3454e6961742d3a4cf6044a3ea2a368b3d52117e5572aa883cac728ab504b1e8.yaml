setup: {item: "sealed", text: "Refund me at [email]"}

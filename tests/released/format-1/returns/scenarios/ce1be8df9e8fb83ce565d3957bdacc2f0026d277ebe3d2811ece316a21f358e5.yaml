setup: {item: "used", turns: ["Hello", "Take it back"]}

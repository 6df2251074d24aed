acts: [double]

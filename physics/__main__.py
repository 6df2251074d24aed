from physics.cli import main

main()

from gpulayout.cli import main

main()

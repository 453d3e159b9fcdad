from nightfuse.cli import main

main()

from structgen.cli import main

main()

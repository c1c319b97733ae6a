from lode_tune.cli.app import main

main()

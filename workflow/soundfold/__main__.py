from soundfold.cli.main import main

main()

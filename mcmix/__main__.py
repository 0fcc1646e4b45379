from mcmix.cli import main

main()

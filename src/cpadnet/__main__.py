from cpadnet.cli import main

main()

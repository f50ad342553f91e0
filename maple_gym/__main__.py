from maple_gym.app.cli import main

main()

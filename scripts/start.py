"""Install Lector into `.venv` and open the tour. Any options go to `lector demo`."""

import sys

from environment import install_lector, run_command

if __name__ == "__main__":
    install_lector()
    run_command("lector_widgets", "demo", *sys.argv[1:])

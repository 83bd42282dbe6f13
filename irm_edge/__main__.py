from irm_edge.cli import main

main()

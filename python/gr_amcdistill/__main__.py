from gr_amcdistill.cli import main

main(prog_name="amcdistill")

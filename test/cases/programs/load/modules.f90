module halo
  interface
    subroutine print_stack() bind(c)
    end subroutine
  end interface
contains
  subroutine exchange()
    call print_stack() ! line: halo::exchange
  end subroutine
end module

program solver
  use halo
  call step() ! line: solver
contains
  subroutine step()
    call exchange() ! line: step
  end subroutine
end program

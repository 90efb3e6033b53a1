"""`evenhand mitigate`."""

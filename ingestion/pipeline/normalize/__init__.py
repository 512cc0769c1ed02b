"""From records to checked values, a column at a time. Nothing here touches the database."""

"""What users get back. These classes label, present and delegate."""

<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/cluster">
    <file>access.yaml</file>
  </gresource>
</gresources>

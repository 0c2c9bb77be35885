<server>
    <library id="text">
        <file name="${server.config.dir}/libraries/text-2.0.jar"/>
    </library>
    <webApplication id="till" name="till" location="till.war" contextRoot="till">
        <classloader privateLibraryRef="text"/>
    </webApplication>
</server>

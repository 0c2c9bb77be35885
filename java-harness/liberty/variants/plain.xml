<server>
    <webApplication id="till" name="till" location="till.war" contextRoot="till"/>
</server>
